//! Screenshots, frames, traces, replay, exports and second backends.

#[path = "../support/mod.rs"]
mod support;

mod backends;
mod browser;
mod casts;
mod desktop;
mod exports;
mod fixtures;
mod frames;
mod glyphs;
mod pixels;
mod replay;
mod screenshots;
mod secrets;
mod traces;
