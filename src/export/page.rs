//! The HTML export: one page with the player, the frames and the log, that needs nothing else.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::{Film, Lines};
use crate::render;

pub const PLAYER_CSS: &str = include_str!("player/player.css");
/// The player's modules, each after those that it imports.
pub const PLAYER_JS: [(&str, &str); 8] = [
    ("dom.js", include_str!("player/dom.js")),
    ("roving.js", include_str!("player/roving.js")),
    ("log.js", include_str!("player/log.js")),
    ("matches.js", include_str!("player/matches.js")),
    ("screen.js", include_str!("player/screen.js")),
    ("reader.js", include_str!("player/reader.js")),
    ("timeline.js", include_str!("player/timeline.js")),
    ("player.js", include_str!("player/player.js")),
];
const START_JS: &str = include_str!("player/standalone.js");

pub fn write(film: &Film, lines: &Lines, out: &mut dyn Write) -> Result<()> {
    let title = render::escape(&film.title);
    write!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title>\n\
         <link rel=\"icon\" href=\"data:,\">\n<style>{PLAYER_CSS}</style>\n\
         <body class=\"player-page\">\n<h1>{title}</h1>\n"
    )?;
    write_data("id=\"film\"", film, out)?;
    write_data("id=\"extent\"", &lines.extent(), out)?;
    for (first, text) in lines.pieces() {
        write_data(&format!("data-first=\"{first}\""), &text, out)?;
    }

    // In one script, the modules see each other without their imports. Each import must fit on one line.
    writeln!(out, "<script type=\"module\">")?;
    let modules = PLAYER_JS.iter().map(|(_, code)| *code).chain([START_JS]);
    for line in modules.flat_map(str::lines).filter(|line| !line.starts_with("import ")) {
        writeln!(out, "{line}")?;
    }
    Ok(write!(out, "</script>\n</body>\n</html>\n")?)
}

fn write_data(attribute: &str, data: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    // Without `<`, nothing in the data can end its element.
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    Ok(writeln!(out, "<script type=\"application/json\" {attribute}>{json}</script>")?)
}
