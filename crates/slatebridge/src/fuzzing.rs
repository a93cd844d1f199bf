//! The private decoders, for the fuzz targets.
