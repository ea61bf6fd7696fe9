file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp commands/*.h)
target_sources(thaw_steer PRIVATE ${commands})
