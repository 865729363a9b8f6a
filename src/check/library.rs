#[derive(Debug)]
pub struct LibraryPackage;
