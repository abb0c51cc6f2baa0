package dev.flinkmysql.testkit;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.AbstractWaitStrategy;
import org.testcontainers.utility.DockerImageName;

/** A server in a container. Its ports are fixed on loopback, so that a restart keeps them. */
final class ContainerServer implements Server {
  private final GenericContainer<?> container;

  /** The keys of {@code ports} are the host's, the values the container's. */
  ContainerServer(
      String image, Map<Integer, Integer> ports, Map<String, String> env, List<String> command) {
    List<PortBinding> bindings = new ArrayList<>();
    ports.forEach(
        (outside, inside) ->
            bindings.add(
                new PortBinding(
                    Ports.Binding.bindIpAndPort(Host.LOOPBACK, outside), ExposedPort.tcp(inside))));
    container = new GenericContainer<>(DockerImageName.parse(image));
    container.withEnv(env);
    container.setCommandParts(command.toArray(String[]::new));
    container.withCreateContainerCmdModifier(
        create -> {
          create.withExposedPorts(bindings.stream().map(PortBinding::getExposedPort).toList());
          Objects.requireNonNull(create.getHostConfig()).withPortBindings(bindings);
        });
    container.setWaitStrategy(
        new AbstractWaitStrategy() {
          @Override
          protected void waitUntilReady() {
            // start() waits, in the same way for a first start and a restart.
          }
        });
  }

  @Override
  public void start(Callable<Boolean> ready) {
    if (container.getContainerId() == null) {
      container.start();
      // Testcontainers' own reaper waits ten seconds, and some machines switch it off.
      Host.afterThisJvm("docker rm -fv \"$1\"", container.getContainerId());
    } else {
      container.getDockerClient().startContainerCmd(container.getContainerId()).exec();
    }
    Await.regardlessOfJobs(
        container.getDockerImageName() + " to answer",
        () -> {
          if (!container.isRunning()) {
            throw new Await.Hopeless(
                container.getDockerImageName() + " ended:\n" + container.getLogs());
          }
          return ready.call();
        });
  }

  @Override
  public void kill() {
    container.getDockerClient().killContainerCmd(container.getContainerId()).exec();
    Await.regardlessOfJobs("the container to end", () -> !container.isRunning());
  }

  @Override
  public void stop() {
    container.getDockerClient().stopContainerCmd(container.getContainerId()).withTimeout(60).exec();
  }

  @Override
  public void close() {
    container.stop();
  }
}
