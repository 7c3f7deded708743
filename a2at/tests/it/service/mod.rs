//! `a2at serve`.
