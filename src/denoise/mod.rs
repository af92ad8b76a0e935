pub mod hybrid;
pub mod lsf;
