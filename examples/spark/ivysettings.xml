<!-- Spark takes its Kafka connector from Maven Central, and asks no other repository. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true" usepoms="true"/>
  </resolvers>
</ivysettings>
