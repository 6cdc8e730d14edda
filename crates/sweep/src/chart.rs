//! Speedup against worker count, with the ideal line, as SVG.

use quatfarm_scene::Backend;

use crate::Report;

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 480.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 56.0;
const BOTTOM: f64 = HEIGHT - 56.0;
const MOST_TICKS: f64 = 10.0;
const IDEAL: &str = r##"stroke="#777" stroke-dasharray="6 4""##;

impl Report {
    pub fn svg(&self) -> String {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let most_workers = points()
            .map(|point| f64::from(point.workers))
            .fold(2.0, f64::max);
        let most_speedup = points()
            .map(|point| point.speedup.ceil())
            .fold(most_workers, f64::max);
        let x = |workers: f64| LEFT + (RIGHT - LEFT) * (workers - 1.0) / (most_workers - 1.0);
        let y = |speedup: f64| BOTTOM - (BOTTOM - TOP) * speedup / most_speedup;
        let ticks = |from: u32, most: f64| {
            (from..=most as u32)
                .step_by((most / MOST_TICKS).ceil() as usize)
                .map(f64::from)
        };

        let mut svg = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">"#
            ),
            r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
            text(WIDTH / 2.0, 28.0, "middle", &self.title()),
            text((LEFT + RIGHT) / 2.0, HEIGHT - 14.0, "middle", "workers"),
            format!(
                r#"<g transform="rotate(-90)">{}</g>"#,
                text(
                    -(TOP + BOTTOM) / 2.0,
                    22.0,
                    "middle",
                    "speedup, T(1) / T(n)"
                )
            ),
        ];
        for speedup in ticks(0, most_speedup) {
            svg.push(line(
                (LEFT, y(speedup)),
                (RIGHT, y(speedup)),
                r##"stroke="#e4e4e4""##,
            ));
            svg.push(text(
                LEFT - 10.0,
                y(speedup) + 4.0,
                "end",
                &speedup.to_string(),
            ));
        }
        svg.extend(
            ticks(1, most_workers)
                .map(|workers| text(x(workers), BOTTOM + 20.0, "middle", &workers.to_string())),
        );

        svg.push(line(
            (x(1.0), y(1.0)),
            (x(most_workers), y(most_workers)),
            IDEAL,
        ));
        let mut legend = vec![("ideal".to_owned(), IDEAL.to_owned())];
        for series in &self.series {
            let colour = if series.backend == Backend::Gpu {
                "#d55e00"
            } else {
                "#0072b2"
            };
            let style = format!(r#"stroke="{colour}" stroke-width="2""#);
            let mut before = None;
            for point in &series.points {
                let here = (x(point.workers.into()), y(point.speedup));
                svg.extend(
                    before
                        .replace(here)
                        .map(|before| line(before, here, &style)),
                );
                svg.push(format!(
                    r#"<circle cx="{:.1}" cy="{:.1}" r="4" fill="{colour}"/>"#,
                    here.0, here.1
                ));
                if series.points.len() <= MOST_TICKS as usize {
                    svg.push(text(
                        here.0 + 6.0,
                        here.1 + 18.0,
                        "start",
                        &format!("{:.2}", point.speedup),
                    ));
                }
            }
            legend.push((series.backend.to_string(), style));
        }
        for (row, (name, style)) in (0..).zip(legend) {
            let height = TOP + 20.0 + 20.0 * f64::from(row);
            svg.push(line((LEFT + 16.0, height), (LEFT + 46.0, height), &style));
            svg.push(text(LEFT + 54.0, height + 4.0, "start", &name));
        }
        svg.join("\n") + "\n</svg>\n"
    }
}

fn line(from: (f64, f64), to: (f64, f64), style: &str) -> String {
    format!(
        r#"<line x1="{:.1}" y1="{:.1}" x2="{:.1}" y2="{:.1}" {style}/>"#,
        from.0, from.1, to.0, to.1
    )
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
