//! An object's time intervals.

use serde_json::{Value, json};

use crate::monitors::fields::{Config, Fields, Section};
use crate::syntax::shown;

const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const MONTHS: &str = "january february march april may june july august september october november december";
/// Days from a month's end are counted as in the shortest one.
const SHORTEST_MONTH: i32 = 28;

pub fn read(named: &mut Fields) -> Config {
    let intervals = named.objects("timeIntervals", |interval| {
        let mut out = Config::new();
        out.put("times", interval.objects("times", times));
        out.put("daysOfMonth", interval.objects("daysOfMonth", days));
        out.put("weekdays", ranges(interval, "weekdays", "monday:friday, in a week from sunday", weekday));
        out.put("months", ranges(interval, "months", "june:august or 6:8", month));
        out.put("years", ranges(interval, "years", "2030:2031", number));
        out
    });
    Config::from_iter([("time_intervals".into(), intervals.into())])
}

fn weekday(name: &str) -> Option<usize> {
    WEEKDAYS.split(' ').position(|known| known == name)
}

fn month(name: &str) -> Option<usize> {
    let by_name = MONTHS.split(' ').position(|known| known == name).map(|index| index + 1);
    by_name.or(number(name).filter(|number| (1..=12).contains(number)))
}

fn number(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| text.len() <= 4 && text.bytes().all(|b| b.is_ascii_digit()))
}

fn ranges(interval: &mut Fields, list: &str, example: &str, place: fn(&str) -> Option<usize>) -> Vec<String> {
    let ranges = Vec::from_iter(interval.texts(list).iter().map(|range| range.to_ascii_lowercase()));
    for range in &ranges {
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        if place(first).zip(place(last)).is_none_or(|(first, last)| first > last) {
            interval.fault(list, format!("{} is not one value or a rising range, such as {example}", shown(range)));
        }
    }
    ranges
}

fn times(range: &mut Fields) -> Value {
    let [start, end] = ["startTime", "endTime"].map(|name| {
        let time = range.text(name).filter(|time| is_time(time));
        range.check(name, time.ok_or_else(|| "must be a time in UTC from 00:00 to 24:00".into()))
    });
    if start.is_some() && end.is_some() && start >= end {
        range.fault("endTime", "must be after startTime; for a night, write two ranges that meet at midnight");
    }
    json!({"start_time": start, "end_time": end})
}

fn is_time(text: &str) -> bool {
    let is_below = |part: &str, limit| part.len() == 2 && number(part).is_some_and(|number| number < limit);
    text == "24:00" || text.split_once(':').is_some_and(|(hour, minute)| is_below(hour, 24) && is_below(minute, 60))
}

fn days(range: &mut Fields) -> String {
    let start: i32 = range.get("start").unwrap_or_default();
    let end = range.get("end").filter(|end| *end != 0).unwrap_or(start);
    let place = |day: i32| if day < 0 { SHORTEST_MONTH + day } else { day };
    if [start, end].iter().any(|day| !(1..=31).contains(&day.unsigned_abs())) {
        range.fault("", "needs days from 1 to 31, or from -31 to -1 to count from the month's end");
    } else if (start < 0 && end > 0) || place(start) > place(end) {
        range.fault("end", "may come before start; swap them, or count both from the same end of the month");
    }
    format!("{start}:{end}")
}
