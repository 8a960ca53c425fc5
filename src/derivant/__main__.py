from derivant.cli import main

raise SystemExit(main())
