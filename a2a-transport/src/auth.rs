//! The hook through which a server learns who is calling.
