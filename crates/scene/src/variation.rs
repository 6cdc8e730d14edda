//! `--vary fractal.slice=0..0.5:20`: one field, and the values that a batch gives it.

use std::str::FromStr;

use serde_json::Value;

use crate::Override;

const FORMS: &str = "write FIELD=FROM..TO:COUNT, as in fractal.slice=0..0.5:20, or a list, as in 'material.palette.name=[ember, lagoon]'";

/// Each value as `--set` would take it.
#[derive(Clone, Debug)]
pub struct Variation(pub Vec<(String, Override)>);

impl Variation {
    /// Of all variations together.
    pub const MOST_RENDERS: usize = 1000;
}

impl FromStr for Variation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (field, values) = text.split_once('=').ok_or(FORMS)?;
        let value_of = |text: &str| {
            format!("{field}={text}")
                .parse()
                .map(|set: Override| set.value)
        };
        let values = match values.split_once("..") {
            None => value_of(values)?.as_array().cloned().ok_or(FORMS)?,
            Some((from, rest)) => {
                let (to, count) = rest.rsplit_once(':').ok_or(FORMS)?;
                let count = count
                    .trim()
                    .parse()
                    .ok()
                    .filter(|count| (2..=Self::MOST_RENDERS).contains(count));
                let count = count.ok_or(format!(
                    "the count must be from 2 to {}",
                    Self::MOST_RENDERS
                ))?;
                let ends = [value_of(from)?, value_of(to)?];
                let steps = (0..count)
                    .map(|step| between(&ends[0], &ends[1], step as f64 / (count - 1) as f64));
                steps
                    .collect::<Option<_>>()
                    .ok_or("the two ends must be numbers, or lists of as many numbers")?
            }
        };
        let sets = values
            .iter()
            .map(|value| format!("{}={value}", field.trim()))
            .map(|text| text.parse().map(|set| (text, set)));
        Some(sets.collect::<Result<Vec<_>, _>>()?)
            .filter(|sets| !sets.is_empty())
            .map(Self)
            .ok_or(FORMS.into())
    }
}

fn between(from: &Value, to: &Value, share: f64) -> Option<Value> {
    match (from, to) {
        (Value::Array(from), Value::Array(to)) if from.len() == to.len() => from
            .iter()
            .zip(to)
            .map(|(from, to)| between(from, to, share))
            .collect(),
        // Without the last digits' noise, 0.1 + 0.2 is 0.3.
        _ => format!(
            "{:.13e}",
            from.as_f64()? * (1.0 - share) + to.as_f64()? * share
        )
        .parse::<f64>()
        .ok()
        .map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_both_ends_and_a_list_its_entries() {
        let texts = |text: &str| {
            text.parse().map(|Variation(sets)| {
                Vec::from_iter(sets.into_iter().map(|(text, _)| text)).join(" ")
            })
        };
        assert_eq!(texts("a=0.1..0.4:4").unwrap(), "a=0.1 a=0.2 a=0.3 a=0.4");
        assert_eq!(
            texts("c=[-1, 0] .. [1, 0.5]:3").unwrap(),
            "c=[-1.0,0.0] c=[0.0,0.25] c=[1.0,0.5]"
        );
        assert_eq!(texts("n=[ember, [1, 2]]").unwrap(), r#"n="ember" n=[1,2]"#);
        for wrong in [
            "a",
            "a=1",
            "a=[]",
            "a=0..1",
            "a=0..1:1",
            "a=0..1:1001",
            "a=[0]..[1, 2]:3",
            "a=x..y:3",
        ] {
            assert!(texts(wrong).is_err(), "{wrong}");
        }
    }
}
