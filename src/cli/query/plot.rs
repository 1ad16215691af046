//! One series as columns of blocks.

const WIDTH: usize = 60;
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const STEPS: usize = BLOCKS.len() - 1;

#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub end: f64,
    /// No more than there are points, so that an empty column is a real gap.
    columns: usize,
}

impl Span {
    pub fn of(start: f64, end: f64, points: usize) -> Self {
        Self { start, end, columns: points.clamp(1, WIDTH) }
    }

    pub fn stepped(start: f64, end: f64, step: f64) -> Self {
        let steps = ((end - start) / step + 1e-6).floor();
        Self::of(start, start + steps * step, steps as usize + 1)
    }

    fn column(&self, time: f64) -> usize {
        let share = (time - self.start) / (self.end - self.start);
        ((share * (self.columns - 1) as f64).round() as usize).min(self.columns - 1)
    }
}

/// A column has the highest of its points, so that no spike is lost.
pub fn draw(times: &[f64], values: &[f64], span: Span, height: usize) -> String {
    let points = || times.iter().zip(values).filter(|(_, value)| value.is_finite());
    let Some((_, last)) = points().next_back() else { return "  (no finite value)".into() };
    let mut columns = vec![None::<f64>; span.columns];
    for (time, value) in points() {
        let column = &mut columns[span.column(*time)];
        *column = Some(column.map_or(*value, |known| known.max(*value)));
    }
    let (low, high) = points().fold((*last, *last), |(low, high), (_, value)| (value.min(low), value.max(high)));
    let height = if low == high { 1 } else { height };
    let level = |value: f64| 1 + ((value - low) / (high - low) * (height * STEPS - 1) as f64).round() as usize;
    let row = |row: usize| {
        let block = |value: &Option<f64>| BLOCKS[value.map_or(0, level).saturating_sub(row * STEPS).min(STEPS)];
        format!("  │{}│", String::from_iter(columns.iter().map(block)))
    };
    let rows = Vec::from_iter((0..height).rev().map(row)).join("\n");
    format!("{rows} min {}  max {}  last {}", short(low), short(high), short(*last))
}

/// Four significant digits, and all of a whole number that is easy to read.
fn short(value: f64) -> String {
    match value.abs() {
        size if size != 0.0 && !(1e-3..1e9).contains(&size) => format!("{value:.3e}"),
        1000.0.. => format!("{value:.0}"),
        _ => format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_stays_empty_and_the_lowest_value_does_not() {
        let drawn = |values: &[f64], height| draw(&[0.0, 1.0, 3.0], values, Span::stepped(0.0, 3.5, 1.0), height);
        assert_eq!(drawn(&[0.0, 7.0, 1.23456], 1), "  │▁█ ▂│ min 0  max 7  last 1.235");
        assert_eq!(drawn(&[0.0, 15.0, f64::NAN], 2), "  │ █  │\n  │▁█  │ min 0  max 15  last 15");
        assert_eq!(drawn(&[2e10; 3], 6), "  │▁▁ ▁│ min 2.000e10  max 2.000e10  last 2.000e10");
        assert_eq!(drawn(&[f64::INFINITY; 3], 1), "  (no finite value)");
    }

    #[test]
    fn a_spike_survives_and_one_point_fits() {
        let (times, mut values) = (Vec::from_iter((0..600).map(f64::from)), vec![0.0; 600]);
        values[301] = 1.0;
        assert_eq!(draw(&times, &values, Span::stepped(0.0, 599.0, 1.0), 1).matches('█').count(), 1);
        assert!(draw(&[5.0], &[1.0], Span::of(5.0, 5.0, 1), 6).starts_with("  │▁│"));
    }
}
