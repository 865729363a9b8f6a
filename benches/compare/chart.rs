//! An SVG bar chart of the ratios of time. The scale is logarithmic and bars start at Go's line, so
//! that half the time looks as large as twice the time.

use crate::Group;

const WIDTH: f64 = 670.0;
const ROW: usize = 16;
/// Where a ratio of one lies, and how far from there a ratio of two.
const LEVEL: f64 = 430.0;
const DOUBLING: f64 = 60.0;
/// The ratios that fit, as powers of two. A bar beyond them is cut short, but keeps its label.
const SHORTEST: i32 = -4;
const LONGEST: i32 = 3;

pub fn draw(groups: &[Group]) -> String {
    let rows: usize = groups.iter().map(|group| group.rows.len() + 2).sum();
    let height = (rows + 3) * ROW;
    let mut elements = vec![
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(10.0, ROW, "start", "gol's time over Go's"),
    ];

    for power in SHORTEST..=LONGEST {
        let ratio = 2f64.powi(power);
        let colour = if power == 0 { "#333" } else { "#ddd" };
        let x = position(ratio);
        elements.push(text(x, ROW, "middle", &format!("{ratio}×")));
        elements.push(format!(r#"<path d="M{x} {}V{height}" stroke="{colour}"/>"#, ROW + 6));
    }

    let mut y = ROW;
    for group in groups {
        y += 2 * ROW;
        let title = format!(r#"<tspan font-weight="bold">{}</tspan>"#, group.title);
        elements.push(text(10.0, y, "start", &title));
        for (name, comparison) in &group.rows {
            y += ROW;
            elements.push(text(20.0, y, "start", name));
            elements.extend(bar(y, comparison.milliseconds.ratio));
        }
    }

    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         font-family=\"sans-serif\" font-size=\"11\">\n{}\n</svg>\n",
        elements.join("\n")
    )
}

fn bar(y: usize, ratio: f64) -> [String; 2] {
    let end = position(ratio);
    let (colour, gap, anchor) =
        if ratio <= 1.0 { ("#2a7fb8", -4.0, "end") } else { ("#d9772b", 4.0, "start") };
    let line = format!("M{LEVEL} {}H{end:.1}", y - 4);
    [
        format!(r#"<path d="{line}" stroke="{colour}" stroke-width="11"/>"#),
        text(end + gap, y, anchor, &format!("{ratio:.2}")),
    ]
}

fn position(ratio: f64) -> f64 {
    LEVEL + DOUBLING * ratio.log2().clamp(SHORTEST.into(), LONGEST.into())
}

fn text(x: f64, y: usize, anchor: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}">{content}</text>"#)
}
