"""Projects of the web page: input files, settings, results and manual edits, kept on disk.

`document`, `directory`, `archive` and `failures` import no numerical library, so the server
process can use them. The other modules run in its worker processes, behind `session`.
"""
