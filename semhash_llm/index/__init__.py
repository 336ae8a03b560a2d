"""An index of kept records, against which later records are checked."""
