pub mod learned;
