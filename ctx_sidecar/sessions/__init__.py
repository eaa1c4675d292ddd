"""Finding sessions, opening them and watching them. The only state that outlives a query is here."""
