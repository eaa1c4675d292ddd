"""Reading and writing files safely. Nothing here knows what the files mean."""
