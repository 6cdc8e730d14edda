use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use serde_json::{Value, json};

use crate::{
    installed,
    process::{Process, Program, free_port},
};

#[derive(Debug)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    /// The oldest first.
    pub values: Vec<f64>,
}

pub struct Prometheus {
    _process: Process,
    port: u16,
}

impl Prometheus {
    /// Scrapes twice a second, and labels each daemon with `namespace`, as a PodMonitor would.
    /// Returns before it answers.
    pub fn start(folder: &Path, daemons: &[&Process], namespace: &str, rules: &Value) -> Self {
        fs::create_dir(folder).unwrap();
        let targets: Vec<String> = daemons.iter().map(|daemon| daemon.address()).collect();
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{
                "job_name": "quatfarm",
                "static_configs": [{"targets": targets, "labels": {"namespace": namespace}}],
            }],
        });
        fs::write(folder.join("config.json"), config.to_string()).unwrap();
        fs::write(folder.join("rules.json"), rules.to_string()).unwrap();
        let (at, port) = (folder.display(), free_port());
        let program = Program::new(installed("prometheus")).args(&format!(
            "--config.file={at}/config.json --storage.tsdb.path={at}/data --web.listen-address=127.0.0.1:{port}"
        ));
        Self {
            _process: program.start(folder.join("prometheus.log")),
            port,
        }
    }

    pub fn now(&self, query: &str) -> Result<Vec<Series>, String> {
        self.series("query", query, "")
    }

    /// Evaluated at each second from `start` until now.
    pub fn since(&self, start: SystemTime, query: &str) -> Result<Vec<Series>, String> {
        let [start, end] = [start, SystemTime::now()]
            .map(|time| time.duration_since(UNIX_EPOCH).unwrap().as_secs_f64());
        let range = format!("?start={start}&end={end}&step=1");
        self.series("query_range", query, &range)
    }

    /// Fails unless each selector of a Quatfarm metric in `query` has matched a series since `start`.
    pub fn require_selectors(&self, start: SystemTime, query: &str) -> Result<(), String> {
        for (at, _) in query.match_indices("quatfarm_") {
            let selector = query[at..].split_inclusive('}').next().unwrap();
            if self.since(start, selector)?.is_empty() {
                return Err(format!("nothing matches {selector}"));
            }
        }
        Ok(())
    }

    fn series(&self, call: &str, query: &str, range: &str) -> Result<Vec<Series>, String> {
        let output = Program::new("curl")
            .args("-sS --max-time 10 --data-urlencode query@-")
            .arg(format!("127.0.0.1:{}/api/v1/{call}{range}", self.port))
            .run(query.as_bytes());
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let results =
            (reply["data"]["result"].as_array()).ok_or_else(|| format!("{query}: {output:?}"))?;
        let number = |sample: &Value| sample[1].as_str().unwrap().parse().unwrap();
        let series = results.iter().map(|result| Series {
            labels: serde_json::from_value(result["metric"].clone()).unwrap(),
            values: match result["values"].as_array() {
                Some(samples) => samples.iter().map(number).collect(),
                None => vec![number(&result["value"])],
            },
        });
        Ok(series.collect())
    }
}
