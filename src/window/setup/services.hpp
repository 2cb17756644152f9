#pragma once

#include "window/access/observer.hpp"
#include "window/origin/peer_mappings.hpp"
#include "window/origin/region_keys.hpp"
#include "window/origin/session.hpp"
#include "window/shared/stripe_directory.hpp"
#include "window/sync/passive_sync.hpp"
#include "window/target/responder.hpp"

namespace plumb::core {

// What all the windows of a process share. The Runtime owns it.
struct WindowServices {
  WindowServices(Engine& engine, ObserverFactory observers)
      : responder(engine), sessions(engine), keys(engine), make_observer(observers) {}

  Responder responder;
  Sessions sessions;
  KeyDirectory keys;
  StripeDirectory stripes;
  PeerMappings peer_mappings;
  PassiveSync::Deferring deferring;
  ObserverFactory make_observer;
};

}  // namespace plumb::core
