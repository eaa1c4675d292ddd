"""What can be asked, put together from the layers below. The server, the CLI and the API all ask here."""
