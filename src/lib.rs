//! gol runs Go source at once.
