"""Knowledge bases: documents are cut into passages, embedded, and searched by meaning."""
