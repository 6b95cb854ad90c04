//! What a person meets: the page, doctor, gc and the command line, and the promises that releases keep.

mod browser;
mod command_line;
mod doctor;
mod evidence;
mod gc;
mod install;
mod interface;
mod layers;
mod lists;
mod manual;
mod page;
mod releases;
#[path = "../support/mod.rs"]
mod support;
