use std::{collections::BTreeMap, fmt::Display, str::FromStr};

/// A value for each namespace, written `art=10,lab=50,*=0`. `*` or a bare value stands for all others.
#[derive(Clone, Debug, Default)]
pub struct ByNamespace<T>(BTreeMap<String, T>);

impl<T: Copy> ByNamespace<T> {
    pub fn get(&self, namespace: &str) -> Option<T> {
        self.0.get(namespace).or(self.0.get("*")).copied()
    }
}

impl<T: FromStr<Err: Display>> FromStr for ByNamespace<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = |entry: &str| {
            let (namespace, value) = entry.split_once('=').unwrap_or(("*", entry));
            let value = value
                .trim()
                .parse()
                .map_err(|error| format!("in {entry:?}: {error}"))?;
            Ok((namespace.trim().to_owned(), value))
        };
        let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
        entries.map(entry).collect::<Result<_, String>>().map(Self)
    }
}
