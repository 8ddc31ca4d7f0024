<!-- Standard output is for results. -->
<Configuration>
  <Appenders>
    <Console name="errors" target="SYSTEM_ERR"/>
  </Appenders>
  <Loggers>
    <Root level="error">
      <AppenderRef ref="errors"/>
    </Root>
  </Loggers>
</Configuration>
