target_sources(thaw_ui_window PRIVATE window.qrc)
