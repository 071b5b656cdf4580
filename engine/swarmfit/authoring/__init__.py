"""For people who write scenarios and plugins: listings, the schema, scaffolds and contract checks."""
