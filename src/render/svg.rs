//! Cells to SVG. Text stays text, so the viewer's fonts draw it; lines and blocks are paths.

use std::fmt::Write;

use anyhow::Result;

use super::layout::{self, Look, Paint};
use super::shapes::{self, Decoration, Shape};
use super::{Metrics, Placement, Window, escape};
use crate::terminal::{Rgb, Screen};

const FAMILIES: &str = "'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace";

/// One cell's shape as a picture that stretches to any cell. It has no double quotes.
pub fn tile(c: char, color: Rgb) -> Option<String> {
    let metrics = Metrics { cell_width: 16, cell_height: 32, padding: 0, font_size: 26.0 };
    let Shape { path, stroke, opacity } = shapes::of(c.encode_utf8(&mut [0; 4]), &metrics)?;
    let paint = match stroke {
        Some(width) => format!("fill='none' stroke='{color}' stroke-width='{width}'"),
        None => format!("fill='{color}' fill-opacity='{:.2}'", f32::from(opacity) / 255.0),
    };
    Some(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 32' preserveAspectRatio='none'><path d='{path}' {paint}/></svg>"
    ))
}

#[derive(Default)]
struct Layers {
    shapes: Vec<Shape>,
    backgrounds: String,
    text: String,
    marks: String,
}

pub fn svg(screen: &Screen, look: &Look) -> Result<String> {
    let metrics = look.metrics(screen.size)?;
    let mut layers = Layers::default();
    let background = look.theme.palette.background;
    for (index, row) in screen.rows.iter().take(screen.size.rows.into()).enumerate() {
        let mut paints = layout::paints(row, layout::cursor_in(screen, index), &look.theme);
        paints.retain(|paint| paint.col < screen.size.cols);
        layers.add_row(&paints, metrics.top(index), &metrics, background)?;
    }

    let placement = look.place(screen.size)?;
    let Placement { width, height, left, top, .. } = placement;
    let families =
        escape(&look.fonts.family.iter().map(String::as_str).chain([FAMILIES]).collect::<Vec<_>>().join(","));

    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"{families}\" font-size=\"{}\" xml:space=\"preserve\" style=\"white-space:pre\">\n<defs>",
        metrics.font_size
    );
    for (id, Shape { path, stroke, opacity }) in layers.shapes.iter().enumerate() {
        let paint = match stroke {
            Some(width) => format!("fill=\"none\" stroke-width=\"{width}\""),
            None => format!("stroke=\"none\" fill-opacity=\"{:.2}\"", f32::from(*opacity) / 255.0),
        };
        write!(out, "<path id=\"s{id}\" d=\"{path}\" {paint}/>")?;
    }

    let (before, after) = if look.window == Window::default() {
        Default::default()
    } else {
        (
            format!(
                "{}<g clip-path=\"url(#window)\"><g transform=\"translate({left} {top})\">",
                placement.svg(look)?
            ),
            "</g></g>",
        )
    };

    let (width, height) = metrics.sides(screen.size);
    write!(
        out,
        "</defs>\n{before}<g shape-rendering=\"crispEdges\"><rect width=\"{width}\" height=\"{height}\" fill=\"{background}\"/>"
    )?;
    write!(out, "{}</g>\n{}{}{after}</svg>\n", layers.backgrounds, layers.text, layers.marks)?;
    Ok(out)
}

impl Layers {
    fn add_row(
        &mut self,
        paints: &[Paint],
        top: u32,
        metrics: &Metrics,
        background: Rgb,
    ) -> std::fmt::Result {
        let extent = |run: &[Paint]| {
            (
                metrics.left(run[0].col),
                run.iter().map(|paint| u32::from(paint.width) * metrics.cell_width).sum::<u32>(),
            )
        };

        for run in paints.chunk_by(|a, b| a.ink.bg == b.ink.bg).filter(|run| run[0].ink.bg != background) {
            let (x, width) = extent(run);
            let height = metrics.cell_height;
            let fill = run[0].ink.bg;
            write!(
                self.backgrounds,
                "<rect x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" fill=\"{fill}\"/>"
            )?;
        }
        // Only ASCII is sure to have one width in the viewer's font; all else is placed cell by cell.
        let together = |a: &Paint, b: &Paint| {
            a.text.is_ascii()
                && b.text.is_ascii()
                && (a.ink.fg, a.ink.bold, a.ink.italic) == (b.ink.fg, b.ink.bold, b.ink.italic)
        };

        for run in paints.chunk_by(together) {
            let inked = |paint: &Paint| paint.text != " ";
            let Some((first, last)) = run.iter().position(inked).zip(run.iter().rposition(inked)) else {
                continue;
            };
            let (run, ink) = (&run[first..=last], run[first].ink);
            let (x, width) = extent(run);
            if let Some(shape) = shapes::of(run[0].text, metrics) {
                self.place(shape, x, top, ink.fg)?;
                continue;
            }

            let place = match run {
                [_] => format!("x=\"{}\" text-anchor=\"middle\"", x + width / 2),
                _ => format!("x=\"{x}\" textLength=\"{width}\""),
            };
            let weight = if ink.bold { " font-weight=\"bold\"" } else { "" };
            let slant = if ink.italic { " font-style=\"italic\"" } else { "" };
            let y = top as f32 + metrics.baseline();
            let text = escape(&run.iter().map(|paint| paint.text).collect::<String>());
            writeln!(self.text, "<text {place} y=\"{y}\" fill=\"{}\"{weight}{slant}>{text}</text>", ink.fg)?;
        }

        for paint in paints {
            for (decoration, color) in Decoration::all(&paint.ink) {
                for col in paint.col..paint.col + u16::from(paint.width) {
                    self.place(decoration.shape(metrics), metrics.left(col), top, color)?;
                }
            }
        }
        Ok(())
    }

    fn place(&mut self, shape: Shape, x: u32, y: u32, color: Rgb) -> std::fmt::Result {
        let stroke = if shape.stroke.is_some() { "stroke" } else { "fill" };
        let id = self.shapes.iter().position(|known| *known == shape).unwrap_or_else(|| {
            self.shapes.push(shape);
            self.shapes.len() - 1
        });
        write!(self.marks, "<use href=\"#s{id}\" x=\"{x}\" y=\"{y}\" {stroke}=\"{color}\"/>")
    }
}
