//! Writes the jobs of one Secret so that those that differ only in their selectors are one job, and reads them back.
//!
//! The file keeps one line for each job. The first of a pool has the merged job, whose first relabeling keeps what any
//! member selects. Each later member has a comment with the number of that line. This is a stored format.

mod shape;

use std::borrow::Cow;
use std::collections::HashMap;

pub(super) use self::shape::Member;
use self::shape::{Selector, Shape};
use super::compiled::{ITEM, Job, Shard};

const COMMENT: &str = "# ";

enum Line<'a> {
    Alone(&'a Job),
    Pool(&'a Job, Shape, Vec<Selector>),
    InPool(usize),
}

/// A job that could share a pool gets one even while it is alone, so that a newcomer doesn't restart its scrapes.
pub fn write(jobs: &[&Job], slot: usize, shard: Shard, out: &mut String) {
    let (mut lines, mut pools) = (Vec::new(), HashMap::new());
    for job in jobs {
        let Some(Member { shape, selector }) = Member::of(job) else {
            lines.push(Line::Alone(job));
            continue;
        };
        if let Some(&number) = pools.get(&shape)
            && let Line::Pool(_, _, selectors) = &mut lines[number]
        {
            selectors.push(selector);
            lines.push(Line::InPool(number));
        } else {
            pools.insert(shape.clone(), lines.len());
            lines.push(Line::Pool(job, shape, vec![selector]));
        }
    }
    for line in lines {
        match line {
            Line::Alone(job) => job.write(shard, out),
            Line::Pool(first, shape, selectors) => {
                let name = shape.pool(slot);
                first.with_text(&name, &shape.merged_text(&name, &selectors)).write(shard, out);
            }
            Line::InPool(number) => out.push_str(&format!("{COMMENT}{number}\n")),
        }
    }
}

/// The lines as they would be without merging. The caller must check the result, since the file may have been edited.
pub fn split<'a, 'b>(lines: impl Iterator<Item = &'a str>, names: impl Iterator<Item = &'b str>) -> Vec<Cow<'a, str>> {
    let mut pools = HashMap::new();
    let own_line = |(number, (line, name)): (usize, (&'a str, &str))| {
        if let Some((shape, selectors)) = line.strip_prefix(ITEM).and_then(Shape::of_pool) {
            pools.insert(number, (shape, selectors.into_iter()));
        }
        let pool = line.strip_prefix(COMMENT).and_then(|number| number.parse().ok()).unwrap_or(number);
        let text = pools.get_mut(&pool).and_then(|(shape, rest)| Some(shape.own_text(name, &rest.next()?)));
        text.map_or(Cow::Borrowed(line), |text| Cow::Owned(format!("{ITEM}{text}")))
    };
    lines.zip(names).enumerate().map(own_line).collect()
}

#[cfg(test)]
mod tests;
