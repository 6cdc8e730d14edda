//! Removes what no job needs from NATS: late results, and whatever a killed dispatcher left.

use quatfarm_queue::{Queue, QueueError};
use quatfarm_scheduler::Farm;

/// What it finds after the lock is lost is another dispatcher's.
pub async fn sweep(
    queue: &Queue,
    farm: &Farm,
    has_lock: impl Fn() -> bool,
) -> Result<(), QueueError> {
    let inventory = queue.inventory().await?;
    let open = farm.open_jobs();
    for job in inventory.queues.difference(&open) {
        if has_lock() {
            queue.close_queue(*job).await?;
        }
    }
    for job in inventory.results {
        if !farm.is_unfinished(job) && has_lock() {
            queue.discard_results(job).await?;
        }
    }
    Ok(())
}
