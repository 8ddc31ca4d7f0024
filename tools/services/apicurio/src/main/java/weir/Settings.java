package weir;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.List;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** Apicurio's own build generates the list of settings that can be changed at run time. The tests change none. */
public class Settings {
  @Produces
  @Singleton
  static DynamicConfigPropertyList changeable() {
    return new DynamicConfigPropertyList(List.of());
  }
}
