//! `quatfarm bench`: how fast this machine's tracers are, as a table or as JSON.

use std::{
    io::{self, Write},
    num::NonZeroUsize,
    time::Duration,
};

use anyhow::ensure;
use quatfarm_engine::{
    GpuChoice,
    bench::{self, Arithmetic, BusyLanes, Plan, TracerReport},
};

const TIME_PER_SCENE: Duration = Duration::from_millis(750);
/// Leaves time to finish within two minutes.
const TIME_LIMIT: Duration = Duration::from_secs(100);

#[derive(clap::Args)]
pub struct Args {
    /// The width and height of the paper's scenes. The gallery's follow it.
    #[arg(long, env = "QUATFARM_SIZE", default_value_t = 1280, value_parser = clap::value_parser!(u32).range(1..=131_072))]
    size: u32,
    /// CPU threads [default: the cores that the process may use]
    #[arg(long, env = "QUATFARM_THREADS")]
    threads: Option<NonZeroUsize>,
    /// The GPUs to measure: an index from 0, a part of their name, or all [default: the best one]
    #[arg(long, env = "QUATFARM_GPU", value_name = "INDEX|NAME|all")]
    gpu: Option<GpuChoice>,
    /// Print JSON in place of the table.
    #[arg(long, env = "QUATFARM_JSON")]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let plan = Plan {
        size: args.size,
        threads: args.threads,
        gpus: args.gpu.unwrap_or_default(),
        time_per_scene: TIME_PER_SCENE,
        time_limit: TIME_LIMIT,
    };
    let mut out = io::stdout();
    let report = bench::run(&plan, |tracer| match args.json {
        true => Ok(()),
        false => print_table(&mut out, tracer),
    })?;
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
    } else if !report.simulated_busy_lanes.is_empty() {
        writeln!(out, "busy lanes in groups of 32 (simulated)")?;
        for BusyLanes { scene, share } in &report.simulated_busy_lanes {
            writeln!(out, "  {scene:<15} {:.0}%", 100.0 * share)?;
        }
    }
    if let Some(reason) = &report.no_gpu {
        say!("note: {reason}");
    }
    if report.cut_short {
        say!("warning: time ran out before every scene was measured; try a smaller --size");
    }
    for tracer in &report.tracers {
        for check in &tracer.checks {
            ensure!(
                check.matches,
                "{} on {} draws {} wrongly: {}",
                tracer.tracer,
                tracer.hardware,
                check.scene,
                check.detail
            );
        }
    }
    Ok(())
}

fn print_table(out: &mut impl Write, tracer: &TracerReport) -> io::Result<()> {
    let software = match tracer.software_adapter {
        true => " (a software adapter, not a GPU)",
        false => "",
    };
    let verdict = match tracer.checks.iter().all(|check| check.matches) {
        _ if tracer.checks.is_empty() => "",
        true => ", matches the reference",
        false => ", DOES NOT MATCH THE REFERENCE",
    };
    let (name, hardware, threads) = (&tracer.tracer, &tracer.hardware, tracer.threads);
    writeln!(
        out,
        "{name}: {hardware}{software}, threads: {threads}{verdict}"
    )?;
    writeln!(
        out,
        "  scene                  size    Mrays/s   total ms  tracing ms  read-back ms  encoding ms"
    )?;
    for row in &tracer.scenes {
        writeln!(
            out,
            "  {:<15} {:>11} {:>10.2} {:>10.1} {:>11.1} {:>13.1} {:>12.1}",
            row.scene,
            format!("{} x {}", row.size, row.height),
            row.rays_per_second / 1e6,
            row.seconds * 1e3,
            row.tracing_seconds * 1e3,
            row.read_back_seconds * 1e3,
            row.encoding_seconds * 1e3,
        )?;
    }
    print_gpu_figures(out, tracer)?;
    if let Some(Arithmetic {
        kernel_flops,
        peak_flops,
    }) = tracer.arithmetic
    {
        let (kernel, peak) = (kernel_flops / 1e9, peak_flops / 1e9);
        let share = 100.0 * kernel / peak;
        writeln!(
            out,
            "  inner loop: {kernel:.0} GFLOP/s, {share:.0}% of one core's peak of {peak:.0}"
        )?;
    }
    writeln!(out)
}

fn print_gpu_figures(out: &mut impl Write, tracer: &TracerReport) -> io::Result<()> {
    let rows = (tracer.scenes.iter()).filter_map(|row| Some((row.scene, row.gpu.as_ref()?)));
    for (index, (scene, gpu)) in rows.enumerate() {
        if index == 0 {
            writeln!(
                out,
                "  scene    kernel Mrays/s  submissions  mean ms  longest ms  most threads  host ns/pixel"
            )?;
        }
        writeln!(
            out,
            "  {scene:<15} {:>7.2} {:>12.0} {:>8.2} {:>11.2} {:>13} {:>14.1}",
            gpu.kernel_rays_per_second / 1e6,
            gpu.submissions,
            gpu.mean_submission_seconds * 1e3,
            gpu.longest_submission_seconds * 1e3,
            gpu.most_threads,
            gpu.host_seconds_per_pixel * 1e9,
        )?;
    }
    Ok(())
}
