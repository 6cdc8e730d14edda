use quatfarm_crd::RenderTotals;
use quatfarm_scene::{Frame, Scheduling};

/// One render to time. Its image is stored as any other, and then thrown away.
pub struct Trial<'a> {
    pub frame: &'a Frame,
    pub scheduling: Scheduling,
    /// The name under which the farm's metrics keep its time; a warm-up has none.
    pub title: Option<&'a str>,
}

pub struct Timed {
    /// From submission to the stored image.
    pub seconds: f64,
    pub workers: u32,
    pub totals: RenderTotals,
    /// The most workers that the namespace may have.
    pub cap: Option<i64>,
}
