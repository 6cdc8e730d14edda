//! The real binary against a real API server, NATS and S3.

mod daemons;
mod dashboards;
mod faults;
mod films;
mod gpus;
mod isolation;
mod links;
mod local;
mod looks;
mod main_path;
mod manual;
mod nodes;
mod outages;
mod results;
mod scheduling;
mod speedup;
mod upgrades;
mod usage;
mod wholeness;
