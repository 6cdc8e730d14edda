use std::sync::atomic::AtomicBool;

use quatfarm_engine::{Engine, EngineError, Rendered};
use quatfarm_scene::{Frame, Rows};

/// What turns a tile into a band. Tests and benchmarks put slow, broken and simulated ones here.
pub trait Renderer: Send + Sync + 'static {
    fn is_gpu(&self) -> bool;
    fn name(&self) -> String;
    /// How many calls of `render` at once keep it busy.
    fn lanes(&self) -> usize;
    fn render(
        &self,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Rendered, EngineError>;
}

impl Renderer for Engine {
    fn is_gpu(&self) -> bool {
        self.is_gpu()
    }

    fn name(&self) -> String {
        self.name()
    }

    fn lanes(&self) -> usize {
        self.lanes()
    }

    fn render(
        &self,
        frame: &Frame,
        rows: Rows,
        cancel: &AtomicBool,
    ) -> Result<Rendered, EngineError> {
        self.render(frame, rows, cancel)
    }
}
