use std::time::Duration;

pub fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // A hung GPU or disk must not keep the process from ending.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}
