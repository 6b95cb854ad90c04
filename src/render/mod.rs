//! Screens to pictures, with no browser and no installed font.

mod fonts;
mod image;
mod layout;
mod raster;
mod shapes;
mod svg;
mod theme;
mod unifont;
mod window;

pub use fonts::FontChoice;
pub use image::Image;
pub use layout::{Ink, Look, Metrics, Paint, cursor_in, paints};
pub use raster::Painter;
pub use svg::{escape, svg, tile};
pub use theme::Theme;
pub use window::{Bar, Placement, Window};
