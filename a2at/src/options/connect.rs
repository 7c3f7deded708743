//! How to reach agents and centers.
