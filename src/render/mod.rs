//! Screens to pictures, with no browser and no installed font.

mod fonts;
mod image;
mod layout;
mod markup;
mod metrics;
mod placement;
mod raster;
mod shapes;
mod svg;
mod theme;
mod unifont;
mod window;

pub use fonts::FontChoice;
pub use image::Image;
pub use layout::{Ink, Look, Paint, cursor_in, paints};
pub use markup::escape;
pub use metrics::Metrics;
pub use placement::Placement;
pub use raster::Painter;
pub use svg::{svg, tile};
pub use theme::Theme;
pub use window::{Bar, Window};
