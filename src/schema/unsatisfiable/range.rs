//! The tightest limits that a value's rules put on a number, a length or a count.

use std::{borrow::Cow, cmp::Ordering};

use serde_json::Value;

use crate::schema::{
    budget,
    decimal::Decimal,
    graph::{Graph, Rule, Types},
    report::one_line,
};

struct Limit<'g> {
    /// The type that it applies to.
    of: Types,
    keyword: &'static str,
    number: Cow<'g, str>,
    is_upper: bool,
    is_exclusive: bool,
}

impl Limit<'_> {
    /// `Less` if `number` is on the side that this limit allows.
    fn side_of(&self, number: &str) -> Ordering {
        budget::spend_on(number.len() + self.number.len());
        let order = Decimal::new(number).compare(Decimal::new(&self.number));
        if self.is_upper {
            order
        } else {
            order.reverse()
        }
    }

    fn excludes(&self, number: &str) -> bool {
        let side = self.side_of(number);
        side.is_gt() || side.is_eq() && self.is_exclusive
    }

    /// The last integer that it allows. None if a float could not say exactly.
    fn last_integer(&self) -> Option<f64> {
        let is_short = self.number.len() <= 15 && !self.number.contains(['e', 'E']);
        let number: f64 = self.number.parse().ok().filter(|_| is_short)?;
        Some(match (self.is_upper, self.is_exclusive) {
            (true, true) => number.ceil() - 1.0,
            (true, false) => number.floor(),
            (false, true) => number.floor() + 1.0,
            (false, false) => number.ceil(),
        })
    }

    fn shown(&self) -> String {
        let number = one_line(&self.number, 40);
        match self.keyword {
            "required" => format!("the {number} that 'required' names"),
            "items" | "additionalItems" => {
                format!("the {number} that '{}': false allows", self.keyword)
            }
            keyword => format!("'{keyword}' {number}"),
        }
    }
}

/// At most one limit for each type and side.
pub struct Ranges<'g>(Vec<Limit<'g>>);

impl<'g> Ranges<'g> {
    pub fn of(graph: &Graph, rules: &[&'g Rule]) -> Self {
        let mut tightest: Vec<Limit> = Vec::new();
        for limit in rules.iter().filter_map(|rule| limit(graph, rule)) {
            let is_rival = |it: &&mut Limit| it.of == limit.of && it.is_upper == limit.is_upper;
            match tightest.iter_mut().find(is_rival) {
                Some(rival) if limit.excludes(&rival.number) => *rival = limit,
                Some(_) => {}
                None => tightest.push(limit),
            }
        }
        Self(tightest)
    }

    fn on(&self, kind: Types) -> impl Iterator<Item = &Limit<'g>> {
        self.0.iter().filter(move |limit| limit.of.intersects(kind))
    }

    /// Why no value of this type lies within the limits.
    pub fn conflict(&self, kind: Types) -> Option<String> {
        let lower = self.on(kind).find(|limit| !limit.is_upper)?;
        let upper = self.on(kind).find(|limit| limit.is_upper)?;
        let (low, high) = (lower.shown(), upper.shown());
        if upper.side_of(&lower.number).is_gt() {
            return Some(format!("{low} is more than {high}; correct one of them"));
        }
        let missing = if upper.excludes(&lower.number) || lower.excludes(&upper.number) {
            "number"
        } else if kind == Types::INTEGER && lower.last_integer()? > upper.last_integer()? {
            "integer"
        } else {
            return None;
        };
        Some(format!(
            "no {missing} lies between {low} and {high}; widen the range"
        ))
    }

    /// The keyword of a limit that `value` breaks.
    pub fn excluding(&self, value: &Value) -> Option<&'static str> {
        let mut limits = self.on(Types::of_value(value)).peekable();
        limits.peek()?;
        let measure = match value {
            Value::String(text) if budget::spend_on(text.len()) => text.chars().count().to_string(),
            Value::Array(items) => items.len().to_string(),
            Value::Object(members) => members.len().to_string(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some(limits.find(|limit| limit.excludes(&measure))?.keyword)
    }
}

fn limit<'g>(graph: &Graph, rule: &'g Rule) -> Option<Limit<'g>> {
    let count = |of, keyword, count: u64, is_upper| Limit {
        of,
        keyword,
        number: count.to_string().into(),
        is_upper,
        is_exclusive: false,
    };
    Some(match rule {
        Rule::Bound(bound, number) => Limit {
            of: Types::NUMBER,
            keyword: bound.keyword(),
            number: Cow::Borrowed(number),
            is_upper: bound.upper,
            is_exclusive: bound.exclusive,
        },
        Rule::Size(size, limit) => count(size.of, size.keyword, *limit, size.is_upper()),
        Rule::Required(names) => count(Types::OBJECT, "required", names.len() as u64, false),
        Rule::Items(keyword, start, id) if graph[*id].is_false() => {
            count(Types::ARRAY, keyword, *start as u64, true)
        }
        _ => return None,
    })
}
