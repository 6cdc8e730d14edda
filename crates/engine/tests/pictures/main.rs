//! The three tracers, through the whole pipeline. The GPU tests need a Vulkan driver, and fail
//! without one; Mesa's software driver will do.

mod benchmark;
mod blends;
mod corners;
mod failures;
mod gpu;
mod hard_scenes;
mod invariance;
mod looks;
mod output;
mod physical;
mod random;
mod references;
mod sphere;
mod support;
