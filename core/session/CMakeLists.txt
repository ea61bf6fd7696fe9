file(GLOB trial CONFIGURE_DEPENDS trial/*.cpp trial/*.h)
target_sources(thaw_session PRIVATE ${trial})
