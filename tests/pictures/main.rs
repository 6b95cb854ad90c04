//! Screenshots, frames, traces, replay, exports, tapes and second backends.

#[path = "../support/mod.rs"]
mod support;

mod assertions;
mod backends;
mod browser;
mod casts;
mod desktop;
mod endings;
mod exports;
mod fixtures;
mod frames;
mod glyphs;
mod moments;
mod pixels;
mod replay;
mod screenshots;
mod scripts;
mod secrets;
mod tapes;
mod traces;
