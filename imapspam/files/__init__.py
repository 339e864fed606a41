"""Mail in files: .eml, .txt, mbox, Maildir, and folders of them."""
