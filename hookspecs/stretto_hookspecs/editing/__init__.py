"""What a client's setup is made of: files, and what is Stretto's in each. One list serves to install and to undo."""
