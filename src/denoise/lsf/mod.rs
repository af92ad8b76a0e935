pub mod mixture;
pub mod tracker;
