"""Each contender, with a function per kind of work. They run in processes of their own."""
