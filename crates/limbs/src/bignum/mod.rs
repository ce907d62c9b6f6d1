//! Modular arithmetic on numbers whose length is known only at run time.
