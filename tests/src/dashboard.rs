//! A dashboard of the chart, whose queries are put to Prometheus as Grafana would put them.

use std::{collections::BTreeMap, fs, time::SystemTime};

use serde_json::{Value, json};

use crate::{
    in_repository,
    process::Program,
    servers::{Prometheus, Series},
};

pub struct Dashboard<'a> {
    json: Value,
    prometheus: &'a Prometheus,
    /// Where the time range starts.
    start: SystemTime,
    variables: BTreeMap<String, String>,
}

impl<'a> Dashboard<'a> {
    pub fn open(name: &str, prometheus: &'a Prometheus, start: SystemTime) -> Self {
        let path = in_repository(&format!("charts/quatfarm/dashboards/{name}.json"));
        let built_in = [("__rate_interval", "10s"), ("__range", "1h")];
        Self {
            json: serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap(),
            prometheus,
            start,
            variables: built_in
                .map(|(name, text)| (name.into(), text.into()))
                .into(),
        }
    }

    /// Sets a variable to the first value that its own query offers and that starts so.
    pub fn choose(&mut self, name: &str, prefix: &str) -> Result<(), String> {
        let variable = find(&self.json["templating"]["list"], "name", name);
        let query = self.fill(&variable["query"]["query"]);
        let arguments =
            (query.strip_prefix("label_values(")).and_then(|rest| rest.strip_suffix(')'));
        let (selector, label) = arguments.and_then(|text| text.rsplit_once(", ")).unwrap();
        let offered = self.prometheus.since(self.start, selector)?;
        let mut values = offered.iter().filter_map(|series| series.labels.get(label));
        let value = (values.find(|value| value.starts_with(prefix)))
            .ok_or_else(|| format!("{query} offers no {prefix}: {offered:?}"))?;
        self.variables.insert(name.into(), value.clone());
        Ok(())
    }

    /// Fails unless each query returns a number, and each selector in it a series, since `or` hides a gap.
    pub fn require_data(&self) -> Result<(), String> {
        for variable in list(&self.json["templating"]["list"]) {
            let name = variable["name"].as_str().unwrap();
            let is_chosen = self.variables.contains_key(name);
            assert!(is_chosen || name == "datasource", "choose a {name}");
        }
        for panel in list(&self.json["panels"]) {
            assert_eq!(panel["datasource"]["uid"], "${datasource}");
            for target in list(&panel["targets"]) {
                let (query, answer) = (self.fill(&target["expr"]), self.ask(target)?);
                let mut values = answer.iter().flat_map(|series| &series.values);
                if !values.any(|value| value.is_finite()) {
                    return Err(format!("{} has no data from {query}", panel["title"]));
                }
                self.prometheus.require_selectors(self.start, &query)?;
            }
        }
        Ok(())
    }

    /// One line of a panel that has the worker count as its x axis, after Grafana's own transformations.
    pub fn line(&self, title: &str, name: &str) -> Result<BTreeMap<u32, f64>, String> {
        let panel = find(&self.json["panels"], "title", title);
        let answer = self.ask(&panel["targets"][0])?;
        if answer.is_empty() {
            return Err(format!("{title} has no data"));
        }
        // The added count comes first, and would also sort wrongly as text.
        let row = |point: &Series, workers: &str| {
            let mut row = json!(point.labels);
            (row["workers"], row["Value"]) = (workers.into(), point.values[0].into());
            row
        };
        let rows = answer
            .iter()
            .map(|point| row(point, &point.labels["workers"]));
        let rows = Value::from_iter([row(&answer[0], "10")].into_iter().chain(rows));
        let input = json!({"transformations": panel["transformations"], "rows": rows});
        let transform = Program::new("node").arg(in_repository("tests/grafana/transform.cjs"));
        let columns: Value = serde_json::from_str(&transform.succeed(&input.to_string())).unwrap();
        let counts = &columns[panel["options"]["xField"].as_str().unwrap()];
        let counts: Vec<u32> = serde_json::from_value(counts.clone()).unwrap();
        assert!(counts.is_sorted(), "{title}: {columns}");
        let values = columns[name].as_array().into_iter().flatten();
        let points = counts
            .into_iter()
            .zip(values)
            .filter(|(count, _)| *count != 10);
        Ok(points
            .filter_map(|(count, value)| Some((count, value.as_f64()?)))
            .collect())
    }

    /// The highest value that a panel shows under this legend.
    pub fn peak(&self, title: &str, legend: &str) -> Result<f64, String> {
        let panel = find(&self.json["panels"], "title", title);
        let answer = self.ask(find(&panel["targets"], "legendFormat", legend))?;
        let values = answer.into_iter().flat_map(|series| series.values);
        Ok(values.fold(0.0, f64::max))
    }

    fn ask(&self, target: &Value) -> Result<Vec<Series>, String> {
        let query = self.fill(&target["expr"]);
        if target["instant"] == true {
            self.prometheus.now(&query)
        } else {
            self.prometheus.since(self.start, &query)
        }
    }

    fn fill(&self, query: &Value) -> String {
        let query = query.as_str().unwrap().to_owned();
        (self.variables.iter()).fold(query, |query, (name, value)| {
            query.replace(&format!("${name}"), value)
        })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().filter(|items| !items.is_empty()).unwrap()
}

fn find<'a>(items: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list(items).iter().find(|item| item[key] == value);
    found.unwrap_or_else(|| panic!("no {key} is {value}"))
}
