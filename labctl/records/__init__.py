"""What is kept: events in journals, revisions in the ledger, and HDF5 files derived from them."""
