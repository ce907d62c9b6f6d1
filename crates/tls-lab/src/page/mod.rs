//! The HTML shell, tables and charts that every report shares.
