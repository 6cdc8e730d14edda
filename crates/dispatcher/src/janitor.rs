//! Removes what no job needs from NATS: late results, and whatever a killed dispatcher left.

use quatfarm_queue::{Queue, QueueError};
use quatfarm_scheduler::Farm;

pub async fn sweep(queue: &Queue, farm: &Farm) -> Result<(), QueueError> {
    let inventory = queue.inventory().await?;
    let open = farm.open_jobs();
    for job in inventory.queues.difference(&open) {
        queue.close_queue(*job).await?;
    }
    for job in inventory.results {
        if !farm.is_unfinished(job) {
            queue.discard_results(job).await?;
        }
    }
    Ok(())
}
